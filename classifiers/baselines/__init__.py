"""Simple diagnosers to compare against: SVM, majority, first row and any scikit-learn one."""
