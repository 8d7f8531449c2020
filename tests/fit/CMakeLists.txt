cmake_minimum_required(VERSION 3.16)
project(prog C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(gradblame REQUIRED IMPORTED_TARGET gradblame)

add_executable(prog prog.c)
target_link_libraries(prog PRIVATE PkgConfig::gradblame)
