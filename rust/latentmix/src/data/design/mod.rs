//! How the rows were sampled, and what that does to sampling variances.

mod effect;
mod resample;
mod totals;
mod units;

use super::{Data, Weights};
use crate::error::ensure;
use crate::{Error, Result};
pub(crate) use totals::Totals;
pub(crate) use units::Units;

/// The survey design of some data: their weights, clusters and strata together.
///
/// Weights change the estimates. Clusters and strata change only their errors, the tests and the criteria. Clusters are
/// taken to be drawn with replacement within strata, and without clusters each person is one. A row that a model leaves
/// out still belongs to the design, so a subpopulation is best given as all rows, with a weight of zero for the others.
///
/// ```
/// use latentmix::{Data, Responses, Weights};
///
/// let data = Data::new(Responses {
///     weights: Weights::Sampling(vec![1.0, 1.0, 2.5, 2.5, 0.8, 0.8]),
///     clusters: Some(vec![1, 1, 2, 2, 1, 2]),
///     strata: Some(vec![1, 1, 1, 1, 2, 2]),
///     ..Responses::categorical(&[[0, 0], [0, 1], [1, 1], [1, 1], [1, 0], [0, 0]])?
/// })?;
/// assert_eq!(data.design().df(), Some(2));
/// # Ok::<(), latentmix::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Design<'a> {
    data: &'a Data,
}

impl Data {
    /// How the rows were sampled.
    pub fn design(&self) -> Design<'_> {
        Design { data: self }
    }
}

impl<'a> Design<'a> {
    /// Whether there are clusters, strata or unequal sampling weights, under which the likelihood alone gives neither
    /// errors nor tests.
    pub fn is_complex(self) -> bool {
        self.has_clusters_or_strata() || self.has_unequal_weights()
    }

    /// Whether the rows in use have sampling weights that are not all the same.
    pub fn has_unequal_weights(self) -> bool {
        self.weighting_effect() > 1.0 + 1e-9
    }

    /// Whether rows were sampled in clusters, and so are not independent.
    pub fn has_clusters(self) -> bool {
        self.data.responses().clusters.is_some()
    }

    /// Whether rows were sampled within strata.
    pub fn has_strata(self) -> bool {
        self.data.responses().strata.is_some()
    }

    pub(crate) fn has_clusters_or_strata(self) -> bool {
        self.has_clusters() || self.has_strata()
    }

    /// Whether the weights are sampling weights, equal or not.
    pub(crate) fn has_sampling_weights(self) -> bool {
        matches!(self.data.responses().weights, Weights::Sampling(_))
    }

    /// The number of clusters, if there are any, among all input rows.
    pub fn clusters(self) -> Option<usize> {
        self.has_clusters().then(|| self.units().strata.len())
    }

    /// The number of strata, likewise.
    pub fn strata(self) -> Option<usize> {
        self.has_strata().then(|| self.units().sizes.len())
    }

    /// The degrees of freedom: the clusters that have a row in use, less their strata. `None` without clusters.
    pub fn df(self) -> Option<usize> {
        self.has_clusters().then(|| self.units().df)
    }

    /// The number of people who were sampled to give an input row.
    fn people(self, row: usize) -> f64 {
        if self.has_sampling_weights() { 1.0 } else { self.data.responses().weight(row) }
    }

    fn units(self) -> &'a Units {
        self.data.summaries.units.get_or_init(|| Units::new(self.data))
    }

    /// Refuses clusters that are too few to show any variation between them, since errors would come out as zero.
    pub(super) fn check(self) -> Result<()> {
        let (Some(df), data) = (self.df(), self.data) else { return Ok(()) };
        let within = if self.has_strata() { " within any stratum" } else { "" };
        ensure!(df > 0, Data, "the rows in use do not come from two clusters{within}, so no error can be estimated");
        let (mut first_cluster, mut has_second) = (vec![None; data.groups()], vec![false; data.groups()]);
        for (row, _) in data.counted_rows() {
            let (group, cluster) = (usize::from(data.responses().group(row)), self.units().of(row));
            has_second[group] |= *first_cluster[group].get_or_insert(cluster) != cluster;
        }
        match has_second.iter().position(|&has_second| !has_second) {
            None => Ok(()),
            Some(group) => Err(Error::Data(format!(
                "group '{}' lies in a single cluster, so its errors cannot be estimated",
                data.names().groups[group]
            ))),
        }
    }
}
