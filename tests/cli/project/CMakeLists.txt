cmake_minimum_required(VERSION 3.19)
project(sample C CXX Fortran)
find_package(OpenACC REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED)
add_compile_options(-Wall -Wextra -Werror)

add_library(scale SHARED scale.c)
target_compile_options(scale PRIVATE ${OpenACC_C_OPTIONS})
target_link_options(scale PRIVATE ${OpenACC_C_OPTIONS})

add_executable(good good.cpp)
target_link_libraries(good scale OpenMP::OpenMP_CXX)

add_executable(absent absent.f90)
target_compile_options(absent PRIVATE -fopenacc)
target_link_options(absent PRIVATE -fopenacc)

enable_testing()
add_test(NAME good COMMAND good)
add_test(NAME absent COMMAND absent)
add_test(NAME absent_again COMMAND absent)
add_test(NAME bystander COMMAND sh -c "echo b a | tr ' ' '\\n' | sort")
