// Makes a log folder intact again, as an inspection of it has laid out. It blocks.
//
// It only overwrites what is damaged, and the old journals stand until the last step. So after a
// crash at any point, another inspection and repair come to the same end.
#pragma once

#include "dataplane/log/inspection.h"

namespace switchyard::log {

// Gives the files in which it saved the damaged bytes.
Result<std::vector<std::string>> repair(io::Folder& folder, const Inspection& inspection);

}  // namespace switchyard::log
