find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(j2k-cli batches.cc command_line.cc console.cc decode.cc decode_job.cc decoded_part.cc depths.cc
                       earlier_output.cc encode.cc encode_job.cc executor.cc folder_search.cc frame_sequence.cc
                       frame_writer.cc info.cc input_stream.cc inputs.cc job_output.cc main.cc pixel_formats.cc
                       tasks.cc transcode.cc transcode_job.cc values.cc verify.cc)
target_link_libraries(j2k-cli PRIVATE j2k_imageio j2k::j2k j2k::formats CLI11::CLI11 nlohmann_json::nlohmann_json)
