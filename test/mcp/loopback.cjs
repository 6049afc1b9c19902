// Preloaded into a server that would listen on every interface. It listens on
// loopback instead, and prints the port that it was given.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, ready) {
  this.once("listening", () => console.log(`port ${this.address().port}`));
  return listen.call(this, Number(port), "127.0.0.1", ready);
};
