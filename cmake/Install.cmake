# The component `cpp`: the library, its headers and a package for find_package(sampan). A wheel leaves it out.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/sampan")
target_compile_features(sampan INTERFACE cxx_std_20)
install(TARGETS sampan EXPORT sampan-targets ARCHIVE COMPONENT cpp INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/sampan "${SAMPAN_GENERATED}/sampan" TYPE INCLUDE COMPONENT cpp)
install(EXPORT sampan-targets NAMESPACE sampan:: DESTINATION "${package_folder}" COMPONENT cpp)

write_basic_package_version_file(sampan-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/sampan-config.cmake "${PROJECT_BINARY_DIR}/sampan-config-version.cmake"
        DESTINATION "${package_folder}" COMPONENT cpp)
