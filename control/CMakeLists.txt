switchyard_folder(common switchyard_base switchyard_matcher nlohmann_json::nlohmann_json)
switchyard_folder(config switchyard_api switchyard_common tomlplusplus::tomlplusplus)
switchyard_folder(net switchyard_api)
target_link_libraries(switchyard_net PRIVATE Boost::headers CURL::libcurl OpenSSL::SSL ZLIB::ZLIB
                      PkgConfig::brotli)
switchyard_folder(store switchyard_api switchyard_common SQLite::SQLite3)
switchyard_folder(rules switchyard_store switchyard_config PkgConfig::argon2 OpenSSL::Crypto)
switchyard_folder(streams switchyard_rules)
# The dataplane has targets named views, catalog and cluster.
file(GLOB view_sources CONFIGURE_DEPENDS views/*.cpp)
switchyard_library(view_registry SOURCES ${view_sources} USES switchyard_streams)
file(GLOB event_sources CONFIGURE_DEPENDS catalog/*.cpp)
switchyard_library(event_registry SOURCES ${event_sources} USES switchyard_view_registry yaml-cpp)
switchyard_folder(storage switchyard_event_registry switchyard_links switchyard_remote)
switchyard_folder(lint switchyard_rules)
switchyard_folder(discovery switchyard_lint switchyard_event_registry)
switchyard_folder(placement switchyard_cluster)
file(GLOB cluster_sources CONFIGURE_DEPENDS cluster/*.cpp)
switchyard_library(membership SOURCES ${cluster_sources}
                   USES switchyard_placement switchyard_streams switchyard_net)
switchyard_folder(links switchyard_streams Boost::headers OpenSSL::SSL)
# GCC 12 takes the move of a Boost small_vector for a read past its inline storage.
target_compile_options(switchyard_links PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
switchyard_folder(metrics switchyard_event_registry switchyard_membership switchyard_links)
switchyard_folder(openapi switchyard_common)
add_subdirectory(console)
switchyard_folder(rest switchyard_console switchyard_discovery switchyard_storage
                  switchyard_metrics switchyard_openapi)
switchyard_folder(import switchyard_rules)
switchyard_folder(remote switchyard_net switchyard_common CLI11::CLI11)
switchyard_folder(demo switchyard_remote)
switchyard_folder(doctor switchyard_membership switchyard_remote)
switchyard_folder(cli switchyard_demo switchyard_doctor switchyard_config
                  switchyard_import switchyard_rest CLI11::CLI11 spdlog::spdlog PkgConfig::systemd)

add_executable(switchyard main/main.cpp)
target_compile_definitions(switchyard PRIVATE SWITCHYARD_VERSION="${PROJECT_VERSION}")
target_link_libraries(switchyard PRIVATE switchyard_allocator switchyard_cli switchyard_remote
                      switchyard_load)
