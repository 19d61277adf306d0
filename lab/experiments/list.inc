// Every experiment, in the order that users see. Each is a function `NAME::experiment()` in this
// folder.

// foundations
EXPERIMENT(simple_xor)
EXPERIMENT(gated_network)
EXPERIMENT(regression)
EXPERIMENT(spectral_learning)
EXPERIMENT(optimizer_lab)
EXPERIMENT(binary_classification)
EXPERIMENT(network_visualisation)
EXPERIMENT(xor_training)

// text
EXPERIMENT(tokenizer_lab)
EXPERIMENT(word2vec)
EXPERIMENT(text_classifier)
EXPERIMENT(decoding_lab)
EXPERIMENT(machine_translation)
EXPERIMENT(tiny_gpt)

// sequences
EXPERIMENT(padding_masks)
EXPERIMENT(time_series)
EXPERIMENT(gru_sequence)
EXPERIMENT(transformer_encoder)
EXPERIMENT(seq2seq)
EXPERIMENT(sequence_tagging)
EXPERIMENT(ctc_alignment)

// vision and sound
EXPERIMENT(cnn)
EXPERIMENT(autoencoder)
EXPERIMENT(mnist)
EXPERIMENT(speech_commands)

// search and graphs
EXPERIMENT(semantic_search)
EXPERIMENT(ann_search)
EXPERIMENT(node_classification)

// control
EXPERIMENT(dqn)

// systems
EXPERIMENT(backend_demo)
EXPERIMENT(backend_training)
EXPERIMENT(gpu_arithmetic)
EXPERIMENT(gpu_benchmark)
EXPERIMENT(turboquant)

// serving
EXPERIMENT(inference_predict)
EXPERIMENT(serving)
EXPERIMENT(tiny_gpt_openai)
