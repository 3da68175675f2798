# Each tests/**/test_*.py drives the built commands; each tests/unit/test_*.c is a cmocka program.
find_program(PYTHON python3)
find_library(CMOCKA cmocka)
if(NOT PYTHON OR NOT CMOCKA)
  message(STATUS "The tests are left out: they need python3 and cmocka")
  return()
endif()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fluoro_layers ${CMOCKA})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME unit/${name} COMMAND ${name})
  set_tests_properties(unit/${name} PROPERTIES LABELS tools)
endforeach()

# The runtime as Fedora and Arch link it. Attaching applies its relocations by itself.
include(CheckLinkerFlag)
check_linker_flag(C "LINKER:--fatal-warnings,-z,pack-relative-relocs" HAVE_PACKED_RELOCATIONS)
if(HAVE_PACKED_RELOCATIONS)
  add_library(fluoro_packed SHARED)
  foreach(property SOURCES LINK_LIBRARIES LINK_OPTIONS)
    get_target_property(value fluoro_shared ${property})
    if(property STREQUAL SOURCES)
      list(TRANSFORM value PREPEND ${PROJECT_SOURCE_DIR}/ REGEX "^src/")
    endif()
    set_property(TARGET fluoro_packed PROPERTY ${property} ${value})
  endforeach()
  target_link_options(fluoro_packed PRIVATE LINKER:-z,pack-relative-relocs)
  set_target_properties(fluoro_packed PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(FILTER scripts EXCLUDE REGEX "^ports/") # 'make test-ports' runs those
foreach(script ${scripts})
  string(REGEX REPLACE "\\.py$" "" name ${script})
  get_filename_component(folder ${script} DIRECTORY)
  add_test(NAME ${name} COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS "${folder}" ENVIRONMENT
    "FLUORO_PREFIX=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()
