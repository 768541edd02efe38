cmake_minimum_required(VERSION 3.18)
project(example C ASM)

set(BUNDLE "${CMAKE_SOURCE_DIR}/bundle" CACHE PATH "A folder that axlenode export wrote")

# The model's C needs no options but the CPU's, for the C compiler and for the assembler.
file(GLOB model_sources CONFIGURE_DEPENDS "${BUNDLE}/c/*.c" "${BUNDLE}/c/*.S")
add_library(model STATIC ${model_sources})
target_include_directories(model PUBLIC "${BUNDLE}/c")
target_compile_options(model PRIVATE -O2) # even in a debug build, or it is several times slower

add_executable(example main.c)
target_link_libraries(example PRIVATE model)
