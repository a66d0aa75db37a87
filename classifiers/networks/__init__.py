"""The papers' neural networks: MC-FCNN, CNN, FCN, ResNet and BP."""
