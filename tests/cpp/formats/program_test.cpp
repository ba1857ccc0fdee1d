#include "sampan/formats/program.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "formats/weights_file.h"
#include "ir/sample_operators.h"

namespace sampan::ir::sample {
namespace {

namespace fs = std::filesystem;

std::string contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void overwrite(const std::string& path, const std::string& bytes) { std::ofstream(path, std::ios::binary) << bytes; }

void replace_in(const std::string& path, const std::string& from, const std::string& to) {
  std::string text = contents(path);
  overwrite(path, text.replace(text.find(from), from.size(), to));
}

std::optional<Operand> default_count(const Schema& op, size_t index) {
  return op.parameters[index].name == "count" ? std::optional<Operand>(int64_t{42}) : std::nullopt;
}

// Its weights are not in the order of their names, and one is strided.
Program sample_program(float mark) {
  const Tensor numbers = Tensor::empty({6}, DType::float32);
  for (int i = 0; i < 6; ++i) numbers.data<float>()[i] = mark + static_cast<float>(i);
  const Tensor mask = Tensor::empty({2}, DType::boolean);
  mask.data<bool>()[0] = true;
  mask.data<bool>()[1] = false;
  return {parse(kEverything, lookup),
          {"x", "flag", "count"},
          {"y"},
          {{"w_2", numbers.alias({3}, {{2}, 0}), true, false}, {"w_10", mask, false, false}},
          "{\"nest\": []}",
          {3}};
}

void expect_sample(const Program& program, float mark) {
  EXPECT_EQ(to_string(program.graph), kEverything);
  EXPECT_EQ(format_text("{} {} {} {}", program.input_names, program.output_names, program.structure, program.written),
            "[x, flag, count] [y] {\"nest\": []} [3]");
  std::string weights;
  for (const Weight& w : program.weights) weights += format_text("{} {} {}; ", w.name, w.is_parameter, w.trainable);
  ASSERT_EQ(weights, "w_2 True False; w_10 False False; ");
  EXPECT_EQ(program.weights[0].data.data<float>()[2], mark + 4);
  EXPECT_TRUE(program.weights[1].data.as_bool());
}

class SavedProgram : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(folder_);
    save(1);
  }
  void TearDown() override { fs::remove_all(folder_); }

  void save(float mark) const { save_program(sample_program(mark), json_, weights_); }
  Program load() const { return load_program(json_, weights_, lookup, default_count); }
  void expect_refusal(const std::string& path, const char* cause) const {
    expect_error([&] { load(); }, {cause, path});
  }
  auto file_count() const { return std::distance(fs::directory_iterator(folder_), {}); }

  // Saves in a child that may write files of at most `limit` bytes, and returns its wait status.
  int save_with_limit(rlim_t limit, void (*on_excess)(int)) const {
    const Program program = sample_program(2);
    const pid_t child = fork();
    if (child == 0) {
      const rlimit bound{limit, limit};
      setrlimit(RLIMIT_FSIZE, &bound);
      std::signal(SIGXFSZ, on_excess);
      try {
        save_program(program, json_, weights_);
      } catch (const Error& error) {
        _exit(error.kind() == ErrorKind::io ? 1 : 2);
      }
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
  }

  std::string folder_ = format_text("{}sampan 模型 {}", testing::TempDir(), getpid());
  std::string json_ = folder_ + "/model.json";
  std::string weights_ = folder_ + "/model.pdiparams";
};

TEST_F(SavedProgram, LoadsAsItWasSaved) {
  expect_sample(load(), 1);
  EXPECT_EQ(file_count(), 2);
  EXPECT_EQ(contents(weights_)[21], 0) << "the bools, named w_10, come first";
}

TEST_F(SavedProgram, Version1StaysReadable) {
  const std::string prefix = SAMPAN_TEST_DATA "/program_v1";
  expect_sample(load_program(prefix + ".json", prefix + ".pdiparams", lookup, default_count), 1);
}

// PaddlePaddle 3.3.1 wrote the sample: [[0, 1, 1], [1, 0, 1]] in each dtype, a 0-D tensor and a long one.
TEST_F(SavedProgram, WeightsHavePaddlesLayout) {
  formats::File paddles = formats::File::open(SAMPAN_TEST_DATA "/every_dtype.pdiparams");
  formats::File ours = formats::File::create(folder_ + "/copy", weights_);
  std::string types;
  for (const Tensor& tensor : formats::read_weights(paddles)) {
    types += to_string(tensor.meta());
    formats::write_weight(ours, tensor);
  }
  EXPECT_EQ(types,
            "bool[2, 3]uint8[2, 3]complex64[2, 3]complex128[2, 3]int8[2, 3]int16[2, 3]int32[2, 3]int64[2, 3]"
            "float16[2, 3]bfloat16[2, 3]float32[2, 3]float64[2, 3]float32[]int8[130]");
  EXPECT_EQ(contents(folder_ + "/copy"), contents(paddles.path()));
}

TEST(Checksum, IsCrc32) {
  formats::Checksum checksum;
  checksum.add("123456789", 9);
  EXPECT_EQ(checksum.crc32, 0xcbf43926U);
}

TEST_F(SavedProgram, HasNoWeightsFileWithoutWeights) {
  save_program({parse("graph { (%x: int) yield %x }", lookup), {"x"}, {"y"}}, json_, weights_);
  EXPECT_EQ(file_count(), 1);
  EXPECT_TRUE(load().weights.empty());
}

TEST_F(SavedProgram, HoldsNoSourcePaths) {
  Program program = sample_program(1);
  program.graph.body.nodes[0].location = std::make_shared<SourceFrame>(SourceFrame{"private.py", 1, "f", nullptr});
  save_program(program, json_, weights_);
  EXPECT_EQ(contents(json_).find("private"), std::string::npos);
}

TEST_F(SavedProgram, SurvivesAnEditorsBomAndLineEnds) {
  overwrite(json_, "\xef\xbb\xbf" + contents(json_));
  replace_in(json_, "\n", "\r\n");
  expect_sample(load(), 1);
}

TEST_F(SavedProgram, AMissingOperandTakesItsDefault) {
  replace_in(json_, "\"count\":-4,", "");
  EXPECT_EQ(std::get<int64_t>(load().graph.body.nodes[4].operands[5]), 42);
  replace_in(json_, "\"flag\":true,", "");
  expect_refusal(json_, "mixed lacks flag");
}

TEST_F(SavedProgram, ListsAllUnknownOperators) {
  replace_in(json_, "\"add\"", "\"warp\"");
  replace_in(json_, "\"constant\"", "\"weft\"");
  replace_in(json_, "\"count\":", "\"depth\":");
  expect_refusal(json_, "[mixed with depth, warp, weft]");
}

TEST_F(SavedProgram, RefusesADamagedProgram) {
  const char* edits[][3] = {
      {"\"version\":1", "\"version\":2", "format version 2"},
      {"sampan-program", "other", "not a program"},
      {"\"format\"", "\"base_code\"", "must hold an object"},
      {"\"y\":\"%3\"", "\"y\":\"%99\"", "%99 has no type"},
      {"\"y\":\"%3\"", "\"y\":\"%4294967296\"", "must hold a value"},
      {"\"flag\":true", "\"flag\":1", "\"flag\" must hold true or false"},
      {"\"count\":-4", "\"count\":18446744073709551615", "64-bit"},
      {"\"count\":-4", "\"count\":1e999", "too large"},
      {"\"shape\":[5]", "\"shape\":[500000000000]", "takes 500000000000 numbers"},
      {"\"shape\":[3]", "\"shape\":[4]", "weight w_2 is float32[3], but the graph takes float32[4]"},
      {"\"written\":[3]", "\"written\":[5]", "argument 5 is written"},
      {"\"outputs\":[\"y\"]", "\"outputs\":[]", "for 0 outputs"},
      {"w_10", "w_2", "two weights are named w_2"},
  };
  const std::string whole = contents(json_);
  for (const auto& [from, to, cause] : edits) {
    overwrite(json_, whole);
    replace_in(json_, from, to);
    expect_refusal(json_, cause);
  }
  overwrite(json_, std::string(100000, '[') + std::string(100000, ']'));
  expect_refusal(json_, "not a program");
  overwrite(json_, "\x80\x04 a pickle");
  expect_refusal(json_, "not a program");
}

TEST_F(SavedProgram, RefusesFilesThatAreCutOffOrMissing) {
  for (const std::string& path : {weights_, json_}) {
    const uintmax_t step = path == json_ ? 13 : 1;
    for (uintmax_t size = fs::file_size(path) - 1; size > step; size -= step) {
      fs::resize_file(path, size - step);
      expect_refusal(path, "cut off");
    }
    fs::remove(path);
    expect_refusal(path, "No such file");
  }
}

TEST_F(SavedProgram, RefusesTheWrongWeights) {
  expect_error([&] { load_program(weights_, json_, lookup, default_count); }, {"swapped", weights_});
  const std::string old = contents(weights_);
  save(2);
  overwrite(weights_, old);
  expect_refusal(weights_, "from another save");
  overwrite(weights_, std::string(old).replace(24, 1, "\x02"));
  expect_refusal(weights_, "neither 0 nor 1");
  overwrite(weights_, contents(json_));
  expect_refusal(weights_, "not a weights file");
}

TEST_F(SavedProgram, AFullDiskLeavesTheOldPair) {
  for (const rlim_t limit : {0, 30, 500}) {
    EXPECT_EQ(save_with_limit(limit, SIG_IGN), 1 << 8);
    expect_sample(load(), 1);
    EXPECT_EQ(file_count(), 2);
  }
}

TEST_F(SavedProgram, AKilledSaveLeavesAPairThatLoads) {
  // First, one that died between its two renames.
  const std::string old = contents(weights_);
  save(3);
  fs::rename(weights_, weights_ + ".staged");
  overwrite(weights_, old);
  expect_sample(load(), 3);

  for (const rlim_t limit : {0, 30, 500}) {
    EXPECT_TRUE(WIFSIGNALED(save_with_limit(limit, [](int) { std::raise(SIGKILL); })));
    expect_sample(load(), 3);
  }
  save(4);
  expect_sample(load(), 4);
  EXPECT_EQ(file_count(), 2);
}

}  // namespace
}  // namespace sampan::ir::sample
