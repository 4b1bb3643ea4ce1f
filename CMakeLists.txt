# For FetchContent and add_subdirectory: builds the static library with Cargo, as the target batchline::batchline.
cmake_minimum_required(VERSION 3.16)
project(batchline LANGUAGES C)

set(stage "${CMAKE_CURRENT_BINARY_DIR}/stage")
# Cargo knows what is out of date, so it is always asked.
add_custom_target(batchline_cargo
  COMMAND "${CMAKE_COMMAND}" -E env "CARGO_TARGET_DIR=${CMAKE_CURRENT_BINARY_DIR}/cargo"
    "${CMAKE_CURRENT_SOURCE_DIR}/scripts/build-c.sh" "${stage}"
  BYPRODUCTS "${stage}/lib/libbatchline.a"
  COMMENT "Building batchline with Cargo"
  VERBATIM)

add_library(batchline INTERFACE)
add_library(batchline::batchline ALIAS batchline)
add_dependencies(batchline batchline_cargo)
target_include_directories(batchline INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/bindings-c/include")
target_link_libraries(batchline INTERFACE "${stage}/lib/libbatchline.a" pthread ${CMAKE_DL_LIBS} m)
if(CMAKE_CXX_COMPILER_LOADED)
  target_compile_features(batchline INTERFACE cxx_std_17)
endif()
