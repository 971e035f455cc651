cmake_minimum_required(VERSION 3.21)
project(load_time LANGUAGES CXX)

find_package(zonnx 0.1 REQUIRED)

add_executable(load_time load_time.cpp)
target_link_libraries(load_time PRIVATE zonnx::proto)
