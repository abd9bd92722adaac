// Turns what a user saved into text. Every reader of a text file starts here. Any thread but a
// shard's.
#pragma once

#include <optional>
#include <string>

#include "control/common/whole_file.h"
#include "dataplane/base/bytes.h"

namespace switchyard {

// The file as UTF-8, without a byte-order mark. An error names the path, and the line if the file
// is not such text. With `read_whole_input`, "-" is standard input.
Result<std::string> read_text_file(const std::string& path, std::size_t most_mib,
                                   decltype(read_whole_file)& read = read_whole_file);
// The same for bytes that have been read. An error is "LINE: what is wrong".
Result<Bytes> decode_text(Bytes bytes);
// Only the first step of that, for a format that checks the rest itself. UTF-16's mark is an error.
Result<Bytes> without_byte_order_mark(Bytes bytes);

// Removes the first line from `text`, and gives it without its LF, CRLF or CR.
Bytes take_line(Bytes& text);

// A secret file's bytes, without the byte-order mark and white space that an editor adds.
Bytes secret_in(Bytes bytes);
// The same, or nothing unless that is one word of ASCII.
std::optional<std::string> token_in(Bytes bytes);

}  // namespace switchyard
