"""The spatio-temporal graph network of "Leveraging Spatial-Temporal Graph Neural Networks for Multi-Store Sales
Forecasting", with that paper's features and baselines."""
