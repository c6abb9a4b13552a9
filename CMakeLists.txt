cmake_minimum_required(VERSION 3.20)
project(boxscore LANGUAGES CXX)

option(BOXSCORE_WERROR "Treat warnings as errors" OFF)
option(BOXSCORE_SYSTEM_SIMDJSON "Link an installed simdjson instead of building pysimdjson's" OFF)
set(BOXSCORE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

if(BOXSCORE_SANITIZE)
  add_compile_options(-fsanitize=${BOXSCORE_SANITIZE} -fno-sanitize-recover=all -g1)
  add_compile_definitions(BOXSCORE_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${BOXSCORE_SANITIZE})
endif()

if(BOXSCORE_SYSTEM_SIMDJSON)
  find_package(simdjson 3.12 REQUIRED)
else()
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('simdjson').submodule_search_locations[0])"
    OUTPUT_VARIABLE simdjson_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(TO_CMAKE_PATH "${simdjson_folder}" simdjson_folder)
  add_library(simdjson STATIC "${simdjson_folder}/simdjson.cpp")
  target_include_directories(simdjson SYSTEM PUBLIC "${simdjson_folder}")
  add_library(simdjson::simdjson ALIAS simdjson)
endif()

# Everything but the bindings. It cannot see Python.
file(GLOB core_sources CONFIGURE_DEPENDS
     cpp/core/*.cpp cpp/geometry/*.cpp cpp/io/*.cpp cpp/engine/*.cpp)
add_library(boxscore_core STATIC ${core_sources})
target_include_directories(boxscore_core PUBLIC cpp)
target_link_libraries(boxscore_core PUBLIC Threads::Threads PRIVATE simdjson::simdjson)
if(MSVC)
  target_compile_options(boxscore_core PUBLIC /fp:precise /wd5030)
else()
  # A fused multiply-add rounds differently from the references. The other two flags change no
  # value; they let loops with a division vectorise.
  target_compile_options(boxscore_core PUBLIC -ffp-contract=off -fno-trapping-math -fno-math-errno
                         -Wall -Wextra $<$<BOOL:${BOXSCORE_WERROR}>:-Werror>)
  # GCC 12 warns falsely about joining strings (GCC bug 105329), and jamming two rounds of a
  # vectorised loop together runs it out of registers.
  target_compile_options(boxscore_core PUBLIC
                         "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-fno-loop-unroll-and-jam>")
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE boxscore_core)
install(TARGETS _core DESTINATION boxscore)
