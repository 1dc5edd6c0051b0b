scenario: permutation.yaml
seeds: 1
variants:
  dlbf: {system: dlbf}
  ecmp: {lb: ecmp, recovery: gbn}
  spray+gbn: {lb: spray, recovery: gbn}
  spray+sr: {lb: spray, recovery: sr}
