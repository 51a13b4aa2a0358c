add_subdirectory(imageio)
add_subdirectory(cli)
