// Does with MQTT.js what this view does: map ?depot/ to fleet/<path(1)>/<expand(/readings,/id)>
// Usage: node splitter.js HOST PORT
'use strict';

const net = require('net');
const mqtt = require('mqtt');

const [host, port] = process.argv.slice(2);
const BATCH_BYTES = 64 * 1024;

// The library writes each packet in five parts. Packing them into one buffer, and sending that once
// a turn of the event loop, is faster than its own corking. No part here is as long as a batch.
function packingSocket() {
  const socket = net.connect({ host, port: Number(port) });
  const send = socket.write.bind(socket);
  let batch = Buffer.allocUnsafe(2 * BATCH_BYTES);
  let size = 0;
  const flush = () => {
    if (size === 0) return;
    send(batch.subarray(0, size));
    batch = Buffer.allocUnsafe(2 * BATCH_BYTES);
    size = 0;
  };
  socket.cork = null;
  socket.write = (part) => {
    if (size === 0) setImmediate(flush);
    if (typeof part === 'string') {
      size += batch.utf8Write(part, size);
    } else {
      for (let at = 0; at < part.length; at += 1) batch[size++] = part[at];
    }
    if (size >= BATCH_BYTES) flush();
    return true;
  };
  return socket;
}

const client = new mqtt.MqttClient(packingSocket, { protocolVersion: 4, reconnectPeriod: 0 });

client.on('message', (topic, payload) => {
  const prefix = `fleet${topic.slice(topic.indexOf('/'))}/`;
  for (const reading of JSON.parse(payload).readings) {
    client.publish(prefix + reading.id, JSON.stringify(reading));
  }
});

client.on('connect', () => client.subscribe('depot/#', (error) => {
  if (error) throw error;
  console.log('ready');
}));
client.on('error', (error) => { throw error; });
