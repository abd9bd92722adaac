// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

namespace switchyard {

class Commits;
struct PersistenceModule;
class Receipts;
class Recovery;
class Runtime;
class Snapshots;
class StateLog;

}  // namespace switchyard
