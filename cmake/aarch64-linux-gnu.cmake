# A toolchain file for Debian's cross compiler, g++-aarch64-linux-gnu.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
# The GoogleTest that is installed is built for the host, but comes with its source.
if(EXISTS /usr/src/googletest)
  set(FETCHCONTENT_SOURCE_DIR_GTEST /usr/src/googletest)
endif()
set(FETCHCONTENT_TRY_FIND_PACKAGE_MODE NEVER)
set(CMAKE_POLICY_VERSION_MINIMUM 3.10)  # or Debian's GoogleTest warns
set(BUILD_GMOCK OFF CACHE BOOL "")
