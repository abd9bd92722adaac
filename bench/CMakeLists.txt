switchyard_library(load
  SOURCES load/bare_disk.cpp load/bypass_network.cpp load/checker.cpp load/command.cpp
          load/documents.cpp load/fleet.cpp load/histogram.cpp
          load/kernel_network.cpp load/mqtt_protocol.cpp load/nats_protocol.cpp
          load/relay_protocol.cpp load/report.cpp load/scenario.cpp load/subscriptions.cpp
          load/tls_network.cpp load/topics.cpp load/traffic.cpp load/usage.cpp load/workload.cpp
  USES switchyard_dpdk switchyard_framing switchyard_mqtt CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(switchyard-floor compare/floor.cpp)
target_link_libraries(switchyard-floor PRIVATE switchyard_io)
