"""Write vaultmem's embedding model into a folder, in the forms that qmd and basic-memory load.

It needs the network, and `pip install gguf safetensors huggingface_hub`.
"""

import argparse
import json
import shutil
from pathlib import Path

from vaultmem.settings.config import DEFAULT_MODEL

GGUF, FASTEMBED = "all-MiniLM-L6-v2.gguf", "fastembed"
SOURCE = "sentence-transformers/all-MiniLM-L6-v2"


def write_gguf(file: Path) -> None:
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    shape = json.loads(Path(hf_hub_download(SOURCE, "config.json")).read_bytes())
    words = Path(hf_hub_download(SOURCE, "vocab.txt")).read_text(encoding="utf-8").removesuffix("\n").split("\n")
    writer = gguf.GGUFWriter(file, "bert")
    writer.add_block_count(shape["num_hidden_layers"])
    writer.add_context_length(shape["max_position_embeddings"])
    writer.add_embedding_length(shape["hidden_size"])
    writer.add_feed_forward_length(shape["intermediate_size"])
    writer.add_head_count(shape["num_attention_heads"])
    writer.add_layer_norm_eps(shape["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)

    special = {word for word in words if word.startswith("[") and word.endswith("]")}
    writer.add_tokenizer_model("bert")
    # llama.cpp marks the start of a word, where WordPiece marks its other parts.
    writer.add_token_list([w if w in special else w[2:] if w.startswith("##") else f"\u2581{w}" for w in words])
    writer.add_token_types([gguf.TokenType.CONTROL if word in special else gguf.TokenType.NORMAL for word in words])
    writer.add_token_type_count(shape["type_vocab_size"])
    writer.add_bos_token_id(words.index("[CLS]"))
    writer.add_eos_token_id(words.index("[SEP]"))
    writer.add_sep_token_id(words.index("[SEP]"))
    writer.add_unk_token_id(words.index("[UNK]"))
    writer.add_pad_token_id(words.index("[PAD]"))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, shape["num_hidden_layers"])
    for name, tensor in load_file(hf_hub_download(SOURCE, "model.safetensors")).items():
        if not name.startswith(("pooler.", "embeddings.position_ids")):
            writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_fastembed(cache: Path) -> None:
    """fastembed takes a model from a folder of this name in its cache. The weights are the file that vaultmem loads."""
    from huggingface_hub import hf_hub_download

    (folder := cache / "fast-all-MiniLM-L6-v2").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download(DEFAULT_MODEL, "onnx/model_quantized.onnx"), folder / "model.onnx")
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"):
        shutil.copyfile(hf_hub_download(DEFAULT_MODEL, name), folder / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    write_gguf(folder / GGUF)
    write_fastembed(folder / FASTEMBED)
