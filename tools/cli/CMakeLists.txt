find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(j2k-cli batches.cc command_line.cc console.cc decode.cc decode_job.cc encode.cc encode_job.cc executor.cc
                       info.cc inputs.cc main.cc picture_file.cc pixel_formats.cc tasks.cc transcode.cc values.cc)
target_sources(j2k-cli PRIVATE earlier_output.cc folder_search.cc input_stream.cc transcode_job.cc verify.cc)
target_sources(j2k-cli PRIVATE decoded_part.cc depths.cc frame_writer.cc)
target_link_libraries(j2k-cli PRIVATE j2k_imageio j2k::j2k CLI11::CLI11 nlohmann_json::nlohmann_json)
