cmake_minimum_required(VERSION 3.21)
project(check_model LANGUAGES CXX)

find_package(zonnx 0.1 REQUIRED)

add_executable(check_model check_model.cpp)
target_link_libraries(check_model PRIVATE zonnx::zonnx)
