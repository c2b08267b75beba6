"""Small random encoders whose vocabulary is given, since one that is learned differs from run to run."""


def write_counted_encoder(folder, pieces, *, width, layers):
    import torch
    from transformers import XLMRobertaConfig, XLMRobertaModel, XLMRobertaTokenizer

    vocabulary = [(piece, -1.0) for piece in ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *pieces]]
    config = XLMRobertaConfig(
        vocab_size=len(vocabulary),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=66,
        initializer_range=0.1,
    )
    torch.manual_seed(0)
    XLMRobertaModel(config).save_pretrained(folder)
    XLMRobertaTokenizer(vocab=vocabulary, model_max_length=64).save_pretrained(folder)
    return folder
