switchyard_folder(routes switchyard_api)
switchyard_folder(config switchyard_api tomlplusplus::tomlplusplus)
switchyard_folder(store switchyard_api)
switchyard_folder(rest switchyard_api PkgConfig::httplib OpenSSL::Crypto nlohmann_json::nlohmann_json)
switchyard_folder(cli switchyard_routes switchyard_config switchyard_store switchyard_rest
                  CLI11::CLI11 spdlog::spdlog)

add_executable(switchyard main/main.cpp)
target_compile_definitions(switchyard PRIVATE SWITCHYARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(switchyard PRIVATE switchyard_allocator switchyard_cli switchyard_load)
