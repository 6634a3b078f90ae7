# Links a program to all that the package PACKAGE defines, as a project that uses it would.
cmake_minimum_required(VERSION 3.21)
project(consumer C)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  set_source_files_properties(main.c PROPERTIES LANGUAGE CXX)
endif()
add_executable(consumer main.c)
set_target_properties(consumer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")

# The package's files may change any variable.
set(_consumer_package "${PACKAGE}")
find_package(${_consumer_package} CONFIG REQUIRED)

get_directory_property(targets IMPORTED_TARGETS)
foreach(target IN LISTS targets)
  get_target_property(type ${target} TYPE)
  if(NOT type MATCHES "EXECUTABLE|MODULE_LIBRARY")
    target_link_libraries(consumer PRIVATE ${target})
  endif()
endforeach()

# Older packages set variables instead.
if(NOT targets)
  string(TOUPPER "${_consumer_package}" capitals)
  foreach(name IN ITEMS ${_consumer_package} ${capitals})
    target_include_directories(consumer PRIVATE ${${name}_INCLUDE_DIRS})
    target_link_libraries(consumer PRIVATE ${${name}_LIBRARIES})
  endforeach()
endif()
