# Builds the C library with Cargo. On its own it builds both libraries, and installs them with the headers. Under
# FetchContent or add_subdirectory it builds the static one, as the target batchline::batchline.
cmake_minimum_required(VERSION 3.16)
file(STRINGS "${CMAKE_CURRENT_SOURCE_DIR}/Cargo.toml" version_line REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" VERSION "${version_line}")
project(batchline VERSION ${VERSION} LANGUAGES C)

set(BATCHLINE_FEATURES "default" CACHE STRING "The families of formats to keep, such as csv;image")
set(BATCHLINE_RUST_TARGET "" CACHE STRING "Rust's name for the target, where that is not this machine")
set(BATCHLINE_CARGO_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Cargo's target folder")
find_program(BATCHLINE_CARGO cargo PATHS "$ENV{HOME}/.cargo/bin")
if(NOT BATCHLINE_CARGO)
  message(FATAL_ERROR "batchline needs Rust 1.95 or later, and cargo is not on PATH: see https://rustup.rs")
endif()

# Before 1.0, each minor version may change the interface.
set(ABI ${PROJECT_VERSION_MAJOR})
if(ABI EQUAL 0)
  set(ABI 0.${PROJECT_VERSION_MINOR})
endif()

# What Cargo calls the libraries, what they are installed as, and what Rust's standard library links with.
set(STATIC_FILE libbatchline.a)
if(WIN32)
  set(built_shared batchline.dll)
  set(SHARED_PATH bin/batchline.dll)
  set(IMPORT_FILE libbatchline.dll.a)
  set(SYSTEM_LIBRARIES kernel32 ntdll userenv ws2_32 dbghelp)
  if(MSVC)
    set(STATIC_FILE batchline.lib)
    set(IMPORT_FILE batchline.dll.lib)
  endif()
elseif(APPLE)
  set(built_shared libbatchline.dylib)
  set(SHARED_PATH lib/libbatchline.${ABI}.dylib)
  set(SONAME @rpath/libbatchline.${ABI}.dylib)
  set(link_flags "-Clink-arg=-Wl,-install_name,${SONAME}")
  set(SYSTEM_LIBRARIES m)
else()
  set(built_shared libbatchline.so)
  set(SHARED_PATH lib/libbatchline.so.${ABI})
  set(SONAME libbatchline.so.${ABI})
  set(link_flags "-Clink-arg=-Wl,-soname,${SONAME}" -Cstrip=symbols)
  set(SYSTEM_LIBRARIES pthread ${CMAKE_DL_LIBS} m)
endif()

set(built "${BATCHLINE_CARGO_DIR}/${BATCHLINE_RUST_TARGET}/release")
if(BATCHLINE_RUST_TARGET)
  set(target_flags --target ${BATCHLINE_RUST_TARGET} --config "target.${BATCHLINE_RUST_TARGET}.linker='${CMAKE_C_COMPILER}'")
  if(MSVC)
    set(target_flags --target ${BATCHLINE_RUST_TARGET})
  endif()
endif()
set(crate_types staticlib)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(crate_types staticlib,cdylib)
endif()
string(REGEX REPLACE "[; ]+" "," features "c;${BATCHLINE_FEATURES}")

# Cargo knows what is out of date, so it is always asked. make names its job server in MAKEFLAGS without passing it on.
add_custom_target(batchline_cargo ALL
  COMMAND "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS --unset=MFLAGS
    "${BATCHLINE_CARGO}" rustc --quiet --locked --release --package batchline-c --crate-type ${crate_types}
    --no-default-features --features "${features}" --target-dir "${BATCHLINE_CARGO_DIR}" ${target_flags} -- ${link_flags}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  BYPRODUCTS "${built}/${STATIC_FILE}"
  COMMENT "Building batchline with Cargo"
  VERBATIM)

add_library(batchline INTERFACE)
add_library(batchline::batchline ALIAS batchline)
add_dependencies(batchline batchline_cargo)
target_include_directories(batchline INTERFACE "${PROJECT_SOURCE_DIR}/bindings-c/include")
target_link_libraries(batchline INTERFACE "${built}/${STATIC_FILE}" ${SYSTEM_LIBRARIES})
if(CMAKE_CXX_COMPILER_LOADED)
  target_compile_features(batchline INTERFACE cxx_std_17)
endif()

if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  return()
endif()

get_filename_component(shared_folder ${SHARED_PATH} DIRECTORY)
get_filename_component(shared_file ${SHARED_PATH} NAME)
install(DIRECTORY bindings-c/include/ DESTINATION include)
install(FILES LICENSE-APACHE LICENSE-MIT NOTICE.md DESTINATION share/doc/batchline)
install(FILES "${built}/${STATIC_FILE}" DESTINATION lib)
install(PROGRAMS "${built}/${built_shared}" DESTINATION ${shared_folder} RENAME ${shared_file})
if(WIN32)
  install(FILES "${built}/${IMPORT_FILE}" DESTINATION lib)
else()
  # The name that a linker looks for.
  file(CREATE_LINK ${shared_file} "${PROJECT_BINARY_DIR}/${built_shared}" SYMBOLIC)
  install(FILES "${PROJECT_BINARY_DIR}/${built_shared}" DESTINATION lib)
endif()

string(REPLACE ";" " -l" SYSTEM_FLAGS "-l${SYSTEM_LIBRARIES}")
foreach(file batchline.pc batchline-config.cmake batchline-config-version.cmake)
  configure_file(bindings-c/package/${file}.in ${file} @ONLY)
endforeach()
install(FILES "${PROJECT_BINARY_DIR}/batchline.pc" DESTINATION lib/pkgconfig)
install(FILES "${PROJECT_BINARY_DIR}/batchline-config.cmake" "${PROJECT_BINARY_DIR}/batchline-config-version.cmake"
  DESTINATION lib/cmake/batchline)
