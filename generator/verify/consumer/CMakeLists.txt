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
get_property(others GLOBAL PROPERTY PACKAGES_FOUND)
list(REMOVE_ITEM others ${_consumer_package})
foreach(target IN LISTS targets)
  get_target_property(type ${target} TYPE)
  # CMake's own modules define targets for the packages that it needs, and not all can be linked.
  string(REGEX REPLACE "::.*" "" namespace ${target})
  if(type STREQUAL "UNKNOWN_LIBRARY" AND namespace IN_LIST others)
    continue()
  endif()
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
