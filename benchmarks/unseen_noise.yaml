# For `speechmill evaluate`: speaker p232, in noises of kinds that phasen_light.yaml does not have.
enhancement:
  clean: voicebank/clean_testset_wav
  test_speakers: [p232]
  noise: noises
  test_noise: other_noises
  snrs: [2.5, 7.5, 12.5, 17.5]
