# Turns src/ops/*/ops.yaml into C++ and Python. It runs while configuring, because the declarations decide which files
# there are. It rewrites only files that changed, so an edit rebuilds one family.

set(SAMPAN_GENERATED "${PROJECT_BINARY_DIR}/generated")
file(GLOB generator_inputs CONFIGURE_DEPENDS src/ops/*/ops.yaml src/kernels/cuda/device/*.cuh src/kernels/formulas/*.h
     codegen/*.py)
file(GLOB gradient_headers CONFIGURE_DEPENDS src/ops/*/gradients.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
execute_process(
  COMMAND "${Python_EXECUTABLE}" -B -m codegen src/ops "${SAMPAN_GENERATED}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" COMMAND_ERROR_IS_FATAL ANY)
