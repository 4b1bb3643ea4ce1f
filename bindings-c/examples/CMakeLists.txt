# Builds the examples against an installed batchline: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.16)
project(batchline_examples LANGUAGES C CXX)
find_package(batchline 0.1 REQUIRED)

add_executable(mnist mnist.c)
target_link_libraries(mnist batchline::batchline m)

add_executable(next_token next_token.c)
target_link_libraries(next_token batchline::batchline m)

add_executable(pipeline pipeline.c)
target_link_libraries(pipeline batchline::batchline)

add_executable(replay_buffer replay_buffer.cpp)
target_link_libraries(replay_buffer batchline::static)

add_executable(balanced_patches balanced_patches.cpp)
target_link_libraries(balanced_patches batchline::batchline)

find_package(MPI COMPONENTS C)
if(MPI_FOUND)
  add_executable(mnist_mpi mnist_mpi.c)
  target_link_libraries(mnist_mpi batchline::batchline MPI::MPI_C m)
  add_executable(stream_mpi stream_mpi.c)
  target_link_libraries(stream_mpi batchline::batchline MPI::MPI_C)
endif()

find_package(CURL)
if(CURL_FOUND)
  add_executable(remote_shards remote_shards.c)
  target_link_libraries(remote_shards batchline::batchline CURL::libcurl)
endif()
