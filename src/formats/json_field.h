#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "ir/spelling.h"

namespace sampan::formats {

using Json = nlohmann::json;

// A part of the document, with the name under which errors report it. The library's copies and comparisons recurse,
// which an untrusted document must not cause; this only points.
class Field {
 public:
  Field(const Json& json, std::string_view name) : json_(&json), name_(name) {}

  const Json& json() const { return *json_; }
  bool has(std::string_view key) const { return json_->contains(key); }

  Field operator[](std::string_view key) const {
    require(json_->is_object(), "an object");
    const auto entry = json_->find(key);
    check(entry != json_->end(), "it is damaged: \"{}\" lacks \"{}\".", name_, key);
    return {*entry, key};
  }

  Field at(size_t position) const {
    require(json_->is_array() && position < json_->size(), "a longer list");
    return {(*json_)[position], name_};
  }

  template <class Read, class List = std::vector<std::decay_t<std::invoke_result_t<Read, Field>>>>
  List list(const Read& read) const {
    require(json_->is_array(), "a list");
    List items;
    for (const Json& item : *json_) items.push_back(std::invoke(read, Field(item, name_)));
    return items;
  }

  bool boolean() const { return as<bool>("true or false"); }
  bool flag(std::string_view key) const { return has(key) && (*this)[key].boolean(); }
  std::string text() const { return as<std::string>("a string"); }
  DType dtype() const { return parsed(parse_dtype(text()), "a dtype"); }

  int64_t integer() const {
    if (!json_->is_number_unsigned()) return as<int64_t>("an integer");
    const auto value = as<uint64_t>("an integer");
    require(value <= INT64_MAX, "a 64-bit integer");
    return static_cast<int64_t>(value);
  }

  template <class T>
  T natural() const {
    const int64_t value = integer();
    require(value >= 0 && std::in_range<T>(value), "a number in range");
    return static_cast<T>(value);
  }

  double real() const {
    if (json_->is_string()) return parsed(ir::parse_number<double>(text()), "a number");
    require(json_->is_number(), "a number");
    return json_->get<double>();
  }

  void require(bool condition, const char* what) const {
    check(condition, "it is damaged: \"{}\" must hold {}.", name_, what);
  }

  template <class T>
  T parsed(std::optional<T> value, const char* what) const {
    if (!value) fail(ErrorKind::invalid_argument, "it is damaged: \"{}\" must hold {}.", name_, what);
    return *std::move(value);
  }

 private:
  template <class T>
  T as(const char* what) const {
    const T* value = json_->get_ptr<const T*>();
    return parsed(value != nullptr ? std::optional(*value) : std::nullopt, what);
  }

  const Json* json_;
  std::string_view name_;
};

}  // namespace sampan::formats
