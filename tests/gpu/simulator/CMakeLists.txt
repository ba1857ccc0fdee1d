# The target `gpu_simulator` builds the simulated libraries into this folder of the build tree.

add_custom_target(gpu_simulator)

# Builds the sources in `folder` as the shared library `soname`.
function(add_simulated_library folder soname)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  set(target simulated_${folder})
  add_library(${target} SHARED EXCLUDE_FROM_ALL ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${soname} PREFIX "" SUFFIX "")
  target_include_directories(${target} PRIVATE . "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_compile_definitions(${target} PRIVATE SAMPAN_SIMULATOR)
  target_compile_options(${target} PRIVATE -O1 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  if(NOT folder STREQUAL "driver")
    target_link_libraries(${target} PRIVATE simulated_driver)
  endif()
  add_dependencies(gpu_simulator ${target})
endfunction()

# A module is code for the host, so the driver's module and launch functions come with the simulated compiler's
# format, in driver/modules.cpp.
add_simulated_library(driver libcuda.so.1)

add_simulated_library(nvrtc libnvrtc.so.13)
set(prelude_files kernel_interface.h nvrtc/prelude.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude_files})
foreach(file ${prelude_files})
  file(READ ${file} text)
  string(APPEND prelude "${text}")
endforeach()
file(CONFIGURE OUTPUT prelude_text.h CONTENT "R\"prelude(@prelude@)prelude\"" @ONLY)
# The sanitizers' options are GCC's, whichever compiler builds Sampan.
find_program(SIMULATOR_COMPILER g++)
target_compile_definitions(simulated_nvrtc PRIVATE SIMULATOR_COMPILER="${SIMULATOR_COMPILER}")
target_include_directories(simulated_nvrtc PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
add_simulated_library(cublaslt libcublasLt.so.13)
add_simulated_library(cudnn libcudnn.so.9)
add_simulated_library(nccl libnccl.so.2)
