"""Usage: peer_logits.py LIBRARY MODEL TOKEN... Writes llama.cpp's f32 logits for every token.

It is a process of its own because llama.cpp aborts on some files. The structures follow llama.h of
the pinned version as far as we set them, and leave room for the rest.
"""

import ctypes
import sys
from ctypes import POINTER, c_char, c_char_p, c_float, c_int8, c_int32, c_void_p

F32 = 0


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


ModelOptions = structure(rest=c_char * 256)
ContextOptions = structure(
    context=c_int32,
    limits=c_int32 * 6,
    threads=c_int32,
    batch_threads=c_int32,
    kinds=c_int32 * 4,
    flash_attention=c_int32,
    rope=c_float * 7,
    callback=c_void_p * 2,
    key_type=c_int32,
    value_type=c_int32,
    rest=c_char * 256,
)
Batch = structure(count=c_int32, tokens=POINTER(c_int32), unused=c_void_p * 4, wanted=c_void_p)


def write_logits(library, path, tokens):
    def call(name, result, *arguments):
        function = getattr(library, f"llama_{name}")
        function.restype = result
        return function(*arguments)

    def handle(name, *arguments):
        address = call(name, c_void_p, *arguments)
        if not address:
            sys.exit(f"llama_{name} failed")
        return c_void_p(address)

    call("backend_init", None)
    defaults = call("model_default_params", ModelOptions)
    model = handle("model_load_from_file", c_char_p(path.encode()), defaults)
    options = call("context_default_params", ContextOptions)
    options.context = options.flash_attention = 0  # the model's own length; exact attention
    options.threads = options.batch_threads = 1
    options.key_type = options.value_type = F32
    context = handle("init_from_model", model, options)

    count = len(tokens)
    wanted = (c_int8 * count)(*[1] * count)
    batch = Batch(count, (c_int32 * count)(*tokens), wanted=ctypes.addressof(wanted))
    if call("decode", c_int32, context, batch) != 0:
        sys.exit("llama_decode failed")
    size = call("vocab_n_tokens", c_int32, handle("model_get_vocab", model))
    sys.stdout.buffer.write(ctypes.string_at(handle("get_logits", context), 4 * count * size))


if __name__ == "__main__":
    write_logits(ctypes.CDLL(sys.argv[1]), sys.argv[2], [int(token) for token in sys.argv[3:]])
