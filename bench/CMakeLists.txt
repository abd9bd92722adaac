switchyard_folder(workload switchyard_io switchyard_mqtt)
switchyard_folder(network AS load_network switchyard_workload switchyard_dpdk switchyard_framing)
switchyard_folder(report switchyard_workload nlohmann_json::nlohmann_json)
switchyard_folder(load switchyard_load_network switchyard_report CLI11::CLI11)

add_executable(switchyard-floor floor/main.cpp floor/relay.cpp floor/answering_relay.cpp
               floor/copying_relay.cpp)
target_link_libraries(switchyard-floor PRIVATE switchyard_io switchyard_framing switchyard_mqtt
                      switchyard_allocator CLI11::CLI11)
