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
