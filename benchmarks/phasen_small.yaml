# Trains on speaker p257 and tests on p232, both from VoiceBank-DEMAND's test set. This is not
# the paper's protocol. Run from the folder that holds the corpus; see docs/enhancement.md.
enhancement:
  noisy: voicebank/noisy_testset_wav
  clean: voicebank/clean_testset_wav
  test_speakers: [p232]
  model: {preset: small}
