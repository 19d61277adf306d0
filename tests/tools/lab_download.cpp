// Usage: lab_download SOURCE FOLDER [NAME SHA256 MOST_BYTES]...
#include <cstdio>
#include <exception>
#include <vector>

#include "lab/kit/download.h"

int main(int count, char** words) {
  try {
    std::vector<sprat::lab::PinnedFile> files;
    for (int i = 3; i + 2 < count; i += 3) {
      files.push_back({words[i], words[i + 1], std::stoull(words[i + 2])});
    }
    sprat::lab::download_folder(words[1], files, words[2], [](std::string_view) {});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sprat: %s\n", error.what());
    return 1;
  }
}
