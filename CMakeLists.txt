cmake_minimum_required(VERSION 3.20)
project(Fluoro VERSION 0.1.0 DESCRIPTION "A function call tracer for programs with XRay sleds"
        LANGUAGES C ASM)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

option(FLUORO_WERROR "Treat warnings as errors" ON)
set(FLUORO_SANITIZE "" CACHE STRING "Sanitizers for the tools, such as address,undefined")

add_library(fluoro_settings INTERFACE)
target_include_directories(fluoro_settings INTERFACE include)
target_compile_definitions(fluoro_settings INTERFACE
  _GNU_SOURCE _FILE_OFFSET_BITS=64 FLUORO_VERSION="${PROJECT_VERSION}")
target_compile_options(fluoro_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wconversion;-Wundef;-Wvla;-Wformat=2>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  $<$<BOOL:${FLUORO_WERROR}>:-Werror>)

# The build tree has the layout of an installation, so the tools run from either.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(Layers)
include(Runtime)
include(Tools)
include(Package)
option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING AND TARGET fluoro)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FLUORO_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
endif()
