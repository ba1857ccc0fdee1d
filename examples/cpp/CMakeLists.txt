cmake_minimum_required(VERSION 3.24)
project(classify LANGUAGES CXX)

find_package(sampan 0.1 REQUIRED)
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE sampan::sampan)
