switchyard_library(base SOURCES base/assert.cpp USES fmt::fmt)
switchyard_library(mqtt
  SOURCES mqtt/client_packets.cpp mqtt/decode.cpp mqtt/encode.cpp mqtt/properties.cpp
          mqtt/protocol.cpp mqtt/publish.cpp mqtt/text.cpp
  USES switchyard_base)
switchyard_library(io SOURCES io/socket.cpp USES switchyard_base)
