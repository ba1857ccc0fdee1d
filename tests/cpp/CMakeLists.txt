include(FetchContent)
# The system's GoogleTest where there is one; it is not on PyPI.
FetchContent_Declare(GTest GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.15.2 GIT_SHALLOW ON
                     FIND_PACKAGE_ARGS)
set(INSTALL_GTEST OFF)
FetchContent_MakeAvailable(GTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(sampan_tests ${test_sources})
target_include_directories(sampan_tests PRIVATE .)
target_compile_options(sampan_tests PRIVATE -O0)  # they compile three times as fast
target_compile_definitions(sampan_tests PRIVATE SAMPAN_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(sampan_tests PRIVATE sampan GTest::gtest_main)
add_test(NAME sampan_tests COMMAND sampan_tests)
