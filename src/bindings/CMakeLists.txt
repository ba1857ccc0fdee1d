sampan_find_python_package(nanobind_package nanobind)
find_package(nanobind CONFIG REQUIRED PATHS "${nanobind_package}/cmake" NO_DEFAULT_PATH)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
if(SAMPAN_SANITIZE)
  set(keep_symbols NOSTRIP)  # for the reports
endif()
nanobind_add_module(_core STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE ${keep_symbols} ${binding_sources})
target_link_libraries(_core PRIVATE sampan)
target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--wrap=__cxa_atexit>)  # see core/system.cpp
target_precompile_headers(_core PRIVATE <nanobind/nanobind.h> ${common_headers})

install(TARGETS _core LIBRARY DESTINATION sampan COMPONENT python)
install(FILES "${SAMPAN_GENERATED}/python/_ops.py" "${SAMPAN_GENERATED}/python/_ops.pyi" DESTINATION sampan
        COMPONENT python)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/sampan" "${SAMPAN_GENERATED}/sampan" DESTINATION sampan/include
        COMPONENT python)
