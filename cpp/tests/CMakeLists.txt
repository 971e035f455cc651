# Each test links to the one library that it is about, which shows that it needs no later one.
foreach(library proto ops zonnx)
  add_executable(${library}_test ${library}_test.cpp)
  target_link_libraries(${library}_test PRIVATE zonnx::${library})
  add_test(NAME ${library} COMMAND ${library}_test)
endforeach()

add_executable(write_models write_models.cpp)
target_link_libraries(write_models PRIVATE zonnx::proto)
