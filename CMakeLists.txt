cmake_minimum_required(VERSION 3.24)
project(sampan VERSION 0.1.0 LANGUAGES CXX)

option(SAMPAN_PYTHON "Build the Python extension" ON)
option(SAMPAN_TESTS "Build the C++ tests" OFF)
option(SAMPAN_FUZZ "Build everything under AddressSanitizer, and the libFuzzer targets; needs Clang" OFF)
set(SAMPAN_SANITIZE "" CACHE STRING "The sanitizers to build everything under, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(SAMPAN_FUZZ)
  set(SAMPAN_SANITIZE address)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(SAMPAN_SANITIZE)
  # Checks of virtual calls would take much of the time to compile.
  add_compile_options(-O1 -g1 -UNDEBUG -D_GLIBCXX_ASSERTIONS -fsanitize=${SAMPAN_SANITIZE} -fno-sanitize=vptr)
  add_link_options(-fsanitize=${SAMPAN_SANITIZE})
endif()

if(SAMPAN_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
endif()
find_package(Threads REQUIRED)

# Sets `variable` to the folder of a build dependency that came from PyPI.
function(sampan_find_python_package variable package)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import ${package}; print(${package}.__path__[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${folder}" PARENT_SCOPE)
endfunction()

include(cmake/GenerateOperators.cmake)

add_library(sampan_options INTERFACE)
target_include_directories(sampan_options INTERFACE include src "${SAMPAN_GENERATED}")
# Without contraction, a scalar expression gives the same bits on every processor. The simd folder switches it on.
target_compile_options(sampan_options INTERFACE -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                       -Wmissing-declarations -fno-math-errno -ffp-contract=off)

set(library_globs)
foreach(layer core ir ops autograd passes formats runtime)
  list(APPEND library_globs "src/${layer}/*.cpp")
endforeach()
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${library_globs})
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
file(GLOB_RECURSE generated_sources "${SAMPAN_GENERATED}/*.cpp")
list(APPEND library_sources ${kernel_sources} ${generated_sources})

set(simd_sources ${library_sources})
list(FILTER simd_sources INCLUDE REGEX "/kernels/cpu/simd/")
list(FILTER library_sources EXCLUDE REGEX "/kernels/cpu/simd/")
if(NOT SAMPAN_SANITIZE)  # GCC 12 crashes on the two together
  set_source_files_properties(src/kernels/cpu/copy.cpp PROPERTIES COMPILE_OPTIONS -O3)
endif()
# These are slow to compile, and run once for each model.
file(GLOB paddle_format_sources src/formats/paddle/*.cpp)
set_source_files_properties(src/formats/program_json.cpp ${paddle_format_sources} PROPERTIES COMPILE_OPTIONS -O1)
# These only queue work for a card.
file(GLOB_RECURSE cuda_sources src/kernels/cuda/*.cpp)
set_source_files_properties(${cuda_sources} PROPERTIES COMPILE_OPTIONS -O1)

# Integer tensors wrap on overflow.
file(GLOB elementwise_tables "${SAMPAN_GENERATED}/kernels/cpu/elementwise/*.cpp")
set_source_files_properties(${elementwise_tables} PROPERTIES COMPILE_OPTIONS -fwrapv)

add_library(sampan STATIC ${library_sources})
target_link_libraries(sampan PUBLIC $<BUILD_INTERFACE:sampan_options> Threads::Threads ${CMAKE_DL_LIBS})
sampan_find_python_package(json_package nlohmann_json)
target_include_directories(sampan SYSTEM PRIVATE "${json_package}/include")

# Parsing these is a third of the build.
set(common_headers <algorithm> <array> <cmath> <complex> <functional> <map> <mutex> <numeric> <optional> <span>
                   <unordered_map> <variant> <vector> <sampan/core/context.h> <sampan/core/tensor.h>)
target_precompile_headers(sampan PRIVATE ${common_headers})
set_source_files_properties(${elementwise_tables} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)  # -fwrapv must match

include(cmake/InstructionSets.cmake)
include(cmake/Install.cmake)

if(SAMPAN_PYTHON)
  add_subdirectory(src/bindings)
endif()
if(SAMPAN_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/gpu/simulator)
endif()
if(SAMPAN_TESTS OR SAMPAN_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
