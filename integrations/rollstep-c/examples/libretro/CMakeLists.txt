cmake_minimum_required(VERSION 3.21)
project(netplay LANGUAGES C)

find_package(rollstep 0.1 REQUIRED)
find_package(SDL2 REQUIRED)
find_path(LIBRETRO_INCLUDE libretro.h PATH_SUFFIXES libretro-common REQUIRED)

add_executable(netplay netplay.c)
target_include_directories(netplay SYSTEM PRIVATE "${LIBRETRO_INCLUDE}")
target_link_libraries(netplay PRIVATE rollstep::shared SDL2::SDL2)
