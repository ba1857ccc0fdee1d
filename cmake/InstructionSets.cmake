# Builds `simd_sources` once for each instruction set, each in a namespace of its own. See src/kernels/cpu/isa.h.

function(sampan_add_instruction_set name vector_bytes)
  add_library(sampan_${name} OBJECT ${simd_sources})
  target_link_libraries(sampan_${name} PRIVATE sampan_options)
  target_compile_definitions(sampan_${name} PRIVATE SAMPAN_ISA=${name} SAMPAN_VECTOR_BYTES=${vector_bytes})
  # As a link item's options come last, these go through one too, to override those of sampan_options.
  add_library(sampan_${name}_options INTERFACE)
  target_compile_options(sampan_${name}_options INTERFACE -ffp-contract=fast -Wno-psabi ${ARGN})
  target_link_libraries(sampan_${name} PRIVATE sampan_${name}_options)
  target_sources(sampan PRIVATE $<TARGET_OBJECTS:sampan_${name}>)
endfunction()

sampan_add_instruction_set(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  sampan_add_instruction_set(avx2 32 -mavx2 -mfma)
  sampan_add_instruction_set(avx512 64 -mavx2 -mfma -mavx512f -mavx512vl -mavx512bw -mavx512dq)
endif()

# GCC's first scheduling pass hoists every load of the product's tile, which on Arm then spills its sums.
set_source_files_properties(src/kernels/cpu/simd/matrix_tiles.cpp src/kernels/cpu/simd/panel_tiles.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)

# `pair_tiles()` guards the way into this one.
set_source_files_properties(src/kernels/cpu/simd/pair_tiles.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<STREQUAL:$<TARGET_PROPERTY:NAME>,sampan_avx512>:-mavx512bf16>)
