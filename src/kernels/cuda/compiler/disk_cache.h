#pragma once

// Compiled kernels, kept between processes in $SAMPAN_KERNEL_CACHE, or else in sampan/kernels under the user's cache
// folder. An empty setting turns that off. Nothing here raises: what cannot be read or written is compiled again.
//
// A file is the line "sampan-kernel 1 <bytes of key> <checksum of image>", the key, and the image. The checksum is
// 64-bit FNV-1a in decimal, and so is the file's name, of the key.
//
// A file's time is that of its last use. Those unused for longest are removed once all take more than 512 MiB; a
// process looks when it first adds one, and again for each 16 MiB that it adds. No lock is needed, since a reader that
// loses its file compiles again.

#include <optional>
#include <string>
#include <string_view>

namespace sampan::cuda {

// `key` is all that the image depends on.
std::optional<std::string> find_image(std::string_view key);
void keep_image(std::string_view key, std::string_view image);

}  // namespace sampan::cuda
