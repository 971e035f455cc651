cmake_minimum_required(VERSION 3.21)
project(zonnx VERSION 0.1.0 LANGUAGES CXX)

option(ZONNX_BUILD_PYTHON "Build the Python extension" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  # The field table takes offsets within structs that have a base class.
  add_compile_options(-Wall -Wextra -Wno-invalid-offsetof -Wno-missing-field-initializers)
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
endif()

find_package(Threads REQUIRED)

file(GLOB proto_sources CONFIGURE_DEPENDS cpp/src/proto/*.cpp)
add_library(zonnx_proto STATIC ${proto_sources})
target_include_directories(zonnx_proto PUBLIC cpp/include PRIVATE cpp/src)
target_link_libraries(zonnx_proto PUBLIC Threads::Threads)

if(ZONNX_BUILD_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  file(GLOB python_sources CONFIGURE_DEPENDS cpp/python/*.cpp)
  Python_add_library(_core MODULE WITH_SOABI ${python_sources})
  target_include_directories(_core PRIVATE cpp/src)
  target_link_libraries(_core PRIVATE zonnx_proto)
  install(TARGETS _core DESTINATION zonnx COMPONENT python)
endif()
