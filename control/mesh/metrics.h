// The links' figures in Prometheus's text format. Any thread.
#pragma once

#include <string>

namespace switchyard::mesh {

class Mesh;

// A link's name is checked, whichever site gave it, so it needs no escaping as a label.
std::string render_link_metrics(Mesh& mesh);

}  // namespace switchyard::mesh
